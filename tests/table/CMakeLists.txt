gpfit_c_test(table_reading reading.c)
gpfit_c_test(table_values values.c)
gpfit_c_test(table_writing writing.c)
gpfit_c_test(table_forms forms.c)
gpfit_pytest(table_commands test_round_trip.py test_layouts.py)
# Python cannot load a library that has the sanitizers.
set_tests_properties(table_commands PROPERTIES LABELS release-only)
