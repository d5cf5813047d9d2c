"""The data model, the stage interfaces, the pipeline and the plugin registry."""
