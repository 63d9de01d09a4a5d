gpfit_pytest(packaging test_packaging.py)
set_tests_properties(packaging PROPERTIES LABELS release-only)
