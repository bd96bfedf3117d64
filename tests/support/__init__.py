"""What the tests share: throw-away repositories, scripted agents and the mock model."""
