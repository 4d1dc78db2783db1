"""Back ends that answer a Request: OpenAI-compatible servers, LangChain chat models and embedded models."""
