# A whole project with a configuration of its own, which the tests copy before they run it.
collect_ignore = ["0.2.0"]
