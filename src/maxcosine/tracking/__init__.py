"""Runs, the report and the exported model in MLflow. docs/tracking.md describes what is logged."""
