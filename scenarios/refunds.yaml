name: a double charge is refunded, and only once
turns:
  - say: I was charged twice
    expect:
      - say: {agent: front_desk, text: Transferring you to billing}
      - say: {agent: billing, text: invoice number}
  - say: four zero seven one
    expect:
      - say: 4 0 7 1
  - say: yes, that's right
    expect:
      - handoff: {to: identity, returnExpected: true}
    forbid:
      - tool: refund
  - say: March third nineteen eighty five
    expect:
      - delegate_complete: {to: risk_check, outcome: success}
      - tool: {name: refund, isError: false}
      - say: refunded 49 dollars
      - say: anything else
  - say: I want another refund
  - say: four zero seven one
  - say: yes, that's right
    expect:
      - say: already been refunded
    forbid:
      - handoff: identity
  - say: no thanks
    expect:
      - say: Goodbye
      - close: completed
forbid:
  - error
  - say: {agent: risk_check}
  - user: eighty five
---
name: a refund by keys alone
turns:
  - keys: "1"
  - keys: "5230"
  - keys: "1"
  - keys: "07141990"
    expect:
      - say: refunded 29 dollars
  - keys: "2"
    expect:
      - close: completed
---
name: a misheard number is corrected, and an unknown one is asked for again
turns:
  - say: I want a refund
  - say: four zero seven nine
  - say: no, it's nine nine one two
    expect:
      - say: 9 9 1 2
  - say: yes, that's right
    expect:
      - say: can't find that invoice
      - say: invoice number
  - say: four zero seven two
  - say: yes, that's right
  - say: March third nineteen eighty five
    expect:
      - say: nothing to refund
forbid:
  - tool: {name: refund, isError: false}
---
name: a large refund goes to a person, or waits for one
turns:
  - say: I was charged twice
  - say: seven three zero five
  - say: yes, that's right
  - say: January twentieth nineteen sixty eight
    expect:
      - escalation: {status: requested, queue: support, reason: "7305"}
      - tool: {name: request_review, isError: false}
      - say: anything else
forbid:
  - tool: refund
