gpfit_c_test(validation_api validation_api.c)
gpfit_pytest(cross_validation test_cv.py)
gpfit_pytest(importance test_importance.py)
gpfit_pytest(components test_components.py)
