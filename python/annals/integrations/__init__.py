"""Memory for the agents of `langgraph`, `llama_index`, `openai_agents` and `pydantic_ai`, a module for each.

Each puts what is recalled before the user's latest message, in the model's request alone, and stores that message and the
final answer when the run ends.
"""
