name: a slot is chosen by its time
now: 2027-03-01T09:30
turns:
  - say: I'd like to book an appointment
  - say: tomorrow
    expect:
      - say: 9:00 AM, or 11:15 AM, or 3:30 PM
  - say: the 3:30 one
  - say: Jane Doe
  - say: "yes"
    expect:
      - tool: {name: book_appointment}
      - say: booked for March 2, 2027 at 3:30 PM
  - say: that's all, thanks
    expect:
      - close: completed
forbid:
  - error
---
name: a corrected day gets its own slots
now: 2027-03-01T09:30
turns:
  - say: I need to see a doctor
  - say: tomorrow
  - say: the second
  - say: actually, make it March third
    expect:
      - say: 10:00 AM, or 2:45 PM
  - keys: "2"
  - say: John Doe
  - say: "yes"
    expect:
      - say: booked for March 3, 2027 at 2:45 PM
forbid:
  - error
---
name: a day with no slots is asked for again
now: 2027-03-01T09:30
turns:
  - say: Can I book a checkup
  - say: March sixth
    expect:
      - say: Monday to Friday
      - say: What day
  - say: March fifth
    expect:
      - say: 9:00 AM, or 11:15 AM
forbid:
  - error
---
name: a cancellation goes to the front office
turns:
  - say: please cancel my visit on Friday
    expect:
      - escalation: front_office
forbid:
  - handoff: booking
---
name: the day is changed during the read-back of the name
now: 2027-03-01T09:30
turns:
  - say: I'd like to book an appointment
  - say: tomorrow
  - say: the first
  - say: Jane Doe
  - say: wait, can we do Friday instead
  - say: "yes"
    expect:
      - say: On March 5, 2027 I have 9:00 AM, or 11:15 AM
forbid:
  - tool: book_appointment
  - escalation
