gpfit_pytest(layers test_layers.py)
