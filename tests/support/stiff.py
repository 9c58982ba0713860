"""A link to a model so stiff that each row takes thousands of integration steps."""

MODEL = (
    'model.time=continuous&model.states=["x"]&model.dynamics=["-k*(x^3%2Bx-sin(t))"]'
    "&model.measurements.y=x&model.x0=[0]&model.true_x0=[0]&model.P0=[1]&model.Q=[0]&model.R=[1]"
    "&filters=ekf&schedule.dt=1"
)
STIFF = f"{MODEL}&model.parameters.k=50000&schedule.steps=200000"
