name: a verified patient corrects the medication
turns:
  - say: I need a refill
    expect:
      - handoff: identity
  - say: one zero zero one
  - say: January fifteenth nineteen eighty
    expect:
      - say: lisinopril or metformin
  - say: lisinopril
  - say: no wait, I meant metformin
    expect:
      - say: Which pharmacy
  - say: Example Pharmacy
  - say: "yes"
    expect:
      - say: request for metformin to Example Pharmacy
forbid:
  - error
---
name: no medication is named to a caller who fails the check
turns:
  - say: Can you renew my prescription
  - keys: "1001"
  - say: May fifth nineteen eighty
    expect:
      - say: doesn't match
  - keys: "1001"
  - say: May sixth nineteen eighty
  - keys: "1001"
  - say: May seventh nineteen eighty
    expect:
      - say: without confirming who you are
forbid:
  - tool: list_medications
  - tool: request_refill
---
name: one call makes a refill, asks a question and books a visit
now: 2027-03-01T09:30
state: {verified: true, verified_patient_id: "1002"}
turns:
  - say: I'm running low on my pills
  - say: the first one
  - say: Example Pharmacy
  - say: "yes"
    expect:
      - say: request for atorvastatin
  - say: Can I eat before my blood test?
    expect:
      - say: nothing but water
  - say: I need another refill
  - say: levothyroxine
  - say: Example Pharmacy
  - say: "yes"
    expect:
      - say: request for levothyroxine
  - say: And I'd like to make an appointment
    expect:
      - say: What day
forbid:
  - handoff: identity
  - error
---
name: the identity check resumes after a question
turns:
  - say: I need a refill
  - say: What time do you close?
    expect:
      - say: 8 AM to 5 PM
      - say: patient number
  - keys: "1002"
  - say: June thirtieth nineteen ninety
    expect:
      - say: atorvastatin
forbid:
  - error
