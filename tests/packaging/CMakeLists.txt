gpfit_pytest(packaging test_packaging.py test_missing_libraries.py)
set_tests_properties(packaging PROPERTIES LABELS release-only)
