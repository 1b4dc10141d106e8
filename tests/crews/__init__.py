"""CrewAI and AutoGen, whose libraries conflict with `dev`. `make test-crewai` runs these."""
