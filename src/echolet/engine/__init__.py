"""Running reservoirs over a task, fitting and scoring their readouts, and the closed loop."""
