gpfit_pytest(python test_model.py test_regressor.py test_classifier.py test_optimizer.py test_laboratory.py test_sampler.py test_declarations.py test_frames.py test_estimators.py
             test_blocks.py test_from_sklearn.py test_log_likelihood.py)
gpfit_pytest(python_wheel test_wheel.py)
set_property(TEST python APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
set_tests_properties(python python_wheel PROPERTIES LABELS release-only)
set_tests_properties(python_wheel PROPERTIES COST 100)

if(TARGET gpfit_cuda)
  gpfit_pytest(python_blocks_on_emulated_cuda test_blocks.py)
  set_property(TEST python_blocks_on_emulated_cuda APPEND PROPERTY ENVIRONMENT
               PYTHONPATH=${PROJECT_BINARY_DIR}/python LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/cuda/emulation
               GPFIT_TEST_BACKEND=cuda GPFIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache OMP_NUM_THREADS=1)
  set_tests_properties(python_blocks_on_emulated_cuda PROPERTIES LABELS release-only)
endif()
