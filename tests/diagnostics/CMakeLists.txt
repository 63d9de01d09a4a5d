gpfit_pytest(diagnostics test_faults.py test_rates.py)
