"""Learning a context policy: the environment, simulated analysts, traces and imitation."""
