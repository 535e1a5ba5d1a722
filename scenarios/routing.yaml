name: a request that matches nothing gets the menu
turns:
  - say: What will the weather be like tomorrow?
    expect:
      - say: press 1 for billing
    forbid:
      - handoff
  - say: That's all, thanks
    expect:
      - close: completed
---
name: a caller who stops answering is asked twice, then let go
turns:
  - say: I was charged twice
  - silence: 60
    expect:
      - say: still there
      - close: caller_silent
---
name: a caller changes the subject, and then their mind
turns:
  - say: I was charged twice
  - say: Actually, my internet is down
    expect:
      - handoff: support
  - say: I also need a refund
    expect:
      - handoff: billing
  - say: Never mind
    expect:
      - say: anything else
  - say: yes please
    expect:
      - handoff: main_menu
  - keys: "2"
    expect:
      - handoff: support
  - say: Never mind
    expect:
      - say: anything else
---
name: the menu after a first request
entry: main_menu
turns:
  - keys: "0"
    expect:
      - escalation: {status: requested, queue: support}
  - say: I have a question about my bill
    expect:
      - handoff: billing
---
name: the menu says goodbye
entry: main_menu
turns:
  - say: Nothing else, thank you
    expect:
      - close: completed
---
name: a person can be asked for by key, or at any point in words
turns:
  - keys: "0"
    expect:
      - escalation: {status: requested, queue: support}
      - say: nobody is available
  - say: I want a refund
  - say: Let me speak to a real person
    expect:
      - escalation: {status: requested, queue: support}
      - say: invoice number
  - keys: "0"
    expect:
      - escalation: {status: requested, queue: support}
---
name: a new request inside a no is not a goodbye
entry: wrap_up
turns:
  - say: No, but my bill is wrong
    expect:
      - handoff: billing
  - say: Never mind
  - say: No, but I wanted to ask about the weather
    expect:
      - handoff: main_menu
