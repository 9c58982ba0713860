"""A linear model that a method cannot tell is linear, so that it takes no short cut."""


def disguised(experiment):
    model = experiment.model
    nothing = f" + zero*{model.states[0]}^2"
    return experiment.changed(
        model={
            "dynamics": [f + nothing for f in model.dynamics],
            "measurements": {name: h + nothing for name, h in model.measurements.items()},
            "parameters": {"zero": 0},
        }
    )
