"""A study's results in other forms: model files, MLflow's models and MLflow's runs."""
