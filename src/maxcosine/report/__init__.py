"""Tables, figures, the report and MLflow."""
