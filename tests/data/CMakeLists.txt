gpfit_c_test(encoder encoder.c)
gpfit_pytest(data_commands test_data.py test_forms.py)
