# After a change: docker compose exec anteroom anteroom reload
tenants:
  - id: team
    # An admin must also be in ADMIN_SUBJECTS.
    members:
      - {subject: admin@example.test, role: admin}
    repositories:
      - id: handbook
        layout:
          branch: main
          projects:
            docs: [docs/, skills/, README.md, AGENTS.md, CLAUDE.md]
