- insert:
    - id: llm-local-agents
      name: dsh-llm-local-agents
