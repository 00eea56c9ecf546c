"""Student models, the model file and the tracker."""
