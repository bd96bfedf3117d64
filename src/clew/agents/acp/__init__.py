"""Agents that speak the Agent Client Protocol.

`client` runs as a program of its own, under the guardian. It starts the agent, talks to it through the protocol's SDK,
and prints events, so that to the rest of clew it is a CLI like any other. `backend` starts it with its `terms`, and
`events` reads what it prints. `permissions` and `choices` decide what it says to the agent. `known` has the agents that
need no settings.
"""
