pytest_plugins = ["horde_conformance.plugin"]
