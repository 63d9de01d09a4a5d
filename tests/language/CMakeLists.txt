gpfit_pytest(language test_leaves.py test_outputs.py test_rows_and_places.py)
