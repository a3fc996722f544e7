"""The JupyterLab widgets."""
