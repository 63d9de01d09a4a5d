gpfit_c_test(encoder encoder.c)
gpfit_c_test(sort sort.c)
gpfit_pytest(data_commands test_data.py test_forms.py)
