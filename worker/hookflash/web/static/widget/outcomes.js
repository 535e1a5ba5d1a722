// Cards that the widget shows outside a call. `offersTextCall` adds a button that calls without a microphone.

export const WELCOME_CARD = {
  iconName: "wave",
  title: "How can we help?",
  text: "Call from this page and say what you need, in your own words.",
  action: "Call",
  offersTextCall: true,
};

const createErrorCard = (iconName, title, text, overrides) => ({
  iconName,
  title,
  text,
  action: "Try again",
  isError: true,
  ...overrides,
});

export const OUTCOME_CARDS = {
  ended: { iconName: "check", title: "Call ended", text: "Thanks for calling.", action: "Call again" },
  time_limit: {
    iconName: "clock",
    title: "Call ended",
    text: "The call reached its time limit.",
    action: "Call again",
  },
  superseded: {
    iconName: "swap",
    title: "Call moved",
    text: "This call went on in another window.",
    action: "Call again",
  },
  denied: createErrorCard(
    "muted",
    "Microphone blocked",
    "Allow the microphone in this site’s settings, beside the address bar.",
    { offersTextCall: true },
  ),
  no_microphone: createErrorCard(
    "muted",
    "No microphone",
    "Plug one in, or close the app that is using it.",
    {
      offersTextCall: true,
    },
  ),
  insecure: createErrorCard(
    "alert",
    "This page is not secure",
    "Browsers allow calls only from pages on HTTPS.",
  ),
  error: createErrorCard("alert", "Something went wrong", "The call failed on our side. Sorry about that."),
  full: createErrorCard("clock", "All lines are busy", "Please try again in a moment."),
  too_many_calls: createErrorCard(
    "clock",
    "Too many calls",
    "Your network has made a lot of calls. Please wait a minute.",
  ),
  unreachable: createErrorCard(
    "alert",
    "Could not connect",
    "Check your connection. If it is fine, calls from this site are switched off.",
  ),
  connection_lost: createErrorCard("alert", "Connection lost", "Reconnect to go on where you left off.", {
    action: "Reconnect",
  }),
};
