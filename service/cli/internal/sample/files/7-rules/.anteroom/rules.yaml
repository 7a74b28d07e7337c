groups:
  payments: [lin@example.test, noor@example.test, omar@example.test]

projects:
  payments:
    paths: [docs/payments/]
    install: {docs/payments/AGENTS.md: AGENTS.md}

rules:
  # Two of them have to accept. An admin's accept does not count here.
  - paths: [docs/payments/]
    owners: ["group:payments"]
    approvals: 2
