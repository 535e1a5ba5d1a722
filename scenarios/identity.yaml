name: three wrong dates close the account for the rest of the call
turns:
  - say: I was charged twice
  - say: four zero seven one
  - say: yes, that's right
  - say: May fifth nineteen eighty
    expect:
      - say: doesn't match
  - say: May sixth nineteen eighty
  - say: May seventh nineteen eighty
    expect:
      - say: can't make a refund
  - say: I want a refund
  - say: four zero seven one
  - say: yes, that's right
    expect:
      - say: can't make a refund
    forbid:
      - handoff: identity
forbid:
  - tool: refund
---
name: passing the check for one account does not open another
state: {account_id: A1, verified: true}
turns:
  - say: I was charged twice
  - say: five two three zero
  - say: yes, that's right
    expect:
      - handoff: identity
  - say: March third nineteen eighty five
    expect:
      - say: doesn't match
forbid:
  - tool: refund
