gpfit_c_test(table_reading reading.c)
gpfit_c_test(table_values values.c)
gpfit_c_test(table_writing writing.c)
gpfit_c_test(table_forms forms.c)
