name: Report from a real Kiro CLI
description: The plugin is tested against a simulator of Kiro CLI. Your report helps whether it worked or not.
title: 'Real Kiro CLI: '
body:
  - type: markdown
    attributes:
      value: |
        Please run the command below. It has a short test conversation with Kiro, which spends credits. It prints an estimate first.

        ```sh
        dsh plugin --profile web exec dsh-llm-local-agents doctor kiro --live
        ```

        The command prints a report, and saves its traffic with Kiro as `wire-trace.jsonl`. The report's last check gives that file's path. The file has no conversation text, path or key. The report and the file do show how many credits your plan has left.
  - type: textarea
    id: report
    attributes:
      label: The doctor's report
      description: Paste all that the command printed.
      render: text
    validations:
      required: true
  - type: textarea
    id: wire-trace
    attributes:
      label: The wire trace
      description: Drag `wire-trace.jsonl` into this box. If GitHub refuses that type of file, zip it first.
    validations:
      required: true
  - type: textarea
    id: notes
    attributes:
      label: Anything else
      description: Say how you sign in to Kiro, and what went wrong in a real chat, if anything did.
