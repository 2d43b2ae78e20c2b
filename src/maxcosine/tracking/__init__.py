"""Runs, the report and the exported model in MLflow. docs/running.md describes what is logged."""
