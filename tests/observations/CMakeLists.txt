gpfit_pytest(observations test_classic_tables.py test_inference.py test_keys.py)
