name: a question with no answer does not stop the next one
turns:
  - say: Is the building wheelchair accessible?
    expect:
      - say: no information about that
  - say: Where can I park?
    expect:
      - say: free behind the building
forbid:
  - error
---
name: the booking resumes after a question
now: 2027-03-01T09:30
turns:
  - say: I'd like to book an appointment
  - say: March fourth
  - say: Do you take Medicare insurance?
    expect:
      - say: We accept Medicare
      - say: 8:30 AM, or 1:00 PM, or 4:15 PM
  - say: the last one
  - say: Jane Doe
  - say: "yes"
    expect:
      - say: booked for March 4, 2027 at 4:15 PM
forbid:
  - error
---
name: the office is closed on a public holiday
now: 2027-11-25T10:00
turns:
  - say: When are you open?
    expect:
      - say: except on public holidays
expect:
  - say: The office is closed
