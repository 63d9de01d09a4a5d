gpfit_pytest(uncertainty test_errors.py test_predictions.py)
gpfit_pytest(draws test_draws.py)
set_tests_properties(draws PROPERTIES LABELS release-only)
