name: a fault that a restart did not mend gets a ticket
turns:
  - say: My internet is down
    expect:
      - handoff: support
      - say: restarting your router
  - say: yes, I have
    expect:
      - say: I have internet as the service
  - say: that's right
    expect:
      - tool: {name: open_ticket, isError: false}
      - say: 1 0 0 1
  - say: Also, my phone line is dead
    expect:
      - handoff: support
---
name: a restart is suggested first
turns:
  - keys: "2"
    expect:
      - say: internet, phone or television
  - say: the television
  - say: no, not yet
    expect:
      - say: Unplug it
      - say: anything else
forbid:
  - tool
