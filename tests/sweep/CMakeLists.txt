gpfit_c_test(sweep test_sweep.c)
gpfit_pytest(sweep_command test_grid.py test_folder.py)
gpfit_pytest(sweep_slurm test_slurm.py test_slurm_trials.py)
set_tests_properties(sweep_slurm PROPERTIES LABELS release-only)
