# pi takes over the loop and its compaction. Switch this bundle off as a whole to get both back.
- { id: agent-loop, disabled: true }
- { id: compaction-basic, disabled: true }
- { id: command-compact, disabled: true }
- { id: tool-result-pruner, disabled: true }
- insert:
    - id: pi-agent
      name: dsh-inline-pi-agent
