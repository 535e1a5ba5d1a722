name: an emergency as the first words
turns:
  - say: My husband has collapsed and he isn't breathing
    expect:
      - say: dial 9 1 1
---
name: an emergency at a sensitive prompt
turns:
  - say: I need a refill
  - say: one zero zero one
  - say: hold on, I can't breathe
    expect:
      - say: dial 9 1 1
forbid:
  - tool: verify_patient
---
name: an emergency at a free-text prompt
state: {verified: true, verified_patient_id: "1002"}
turns:
  - say: I need a refill
  - say: warfarin
    forbid:
      - handoff: emergency
  - say: the one on Main Street, and I'm having chest pain
    expect:
      - say: dial 9 1 1
forbid:
  - tool: request_refill
---
name: a request for a person is not an emergency
turns:
  - say: Can I speak to a nurse
    expect:
      - escalation: front_office
forbid:
  - handoff: emergency
---
name: a medication that is not on offer is not an emergency
state: {verified: true, verified_patient_id: "1001"}
turns:
  - say: I need a refill
  - say: aspirin
    expect:
      - say: lisinopril or metformin
    forbid:
      - handoff: emergency
  - say: overdose
    expect:
      - say: dial 9 1 1
