"""Fragments of sipp scenarios. Each function returns XML; concatenate the results."""

NO_BODY = "Content-Length: 0"
CONTACT = "Contact: <sip:peer@[local_ip]:[local_port];transport=[transport]>"
CALLER_ADDRESS = '"Test Caller" <sip:+14155550123@[local_ip]:[local_port]>'
CHALLENGE = 'WWW-Authenticate: Digest realm="pbx", nonce="5f2c", algorithm=MD5, qop="auth"'
_CODECS = {0: "PCMU/8000", 8: "PCMA/8000", 9: "G722/8000", 18: "G729/8000"}


def build_sdp(direction="sendrecv", version=1, codec=0, port="[peer_rtp_port]"):
    return f"""Content-Type: application/sdp
        Content-Length: [len]

        v=0
        o=- 1 {version} IN IP4 [local_ip]
        s=-
        c=IN IP4 [local_ip]
        t=0 0
        m=audio {port} RTP/AVP {codec} 101
        a=rtpmap:{codec} {_CODECS[codec]}
        a=rtpmap:101 telephone-event/8000
        a={direction}"""


def _send(*lines, retransmit=False):
    message = "\n".join(line for line in lines if line)
    opening = '<send retrans="500">' if retransmit else "<send>"
    return f"{opening}<![CDATA[\n{message}\n\n]]></send>\n"


def _capture_header(header, variable, pattern=".*"):
    return f'<ereg regexp="{pattern}" search_in="hdr" header="{header}:" assign_to="{variable}"/>'


def _establish_dialog(kind, local_header, remote_header):
    """Receive the message that establishes the dialog, and capture its From and To headers."""
    captures = _capture_header(local_header, "us") + _capture_header(remote_header, "them")
    return f'<recv {kind} rrs="true"><action>{captures}</action></recv>\n<Reference variables="us,them"/>\n'


def expect_message(status_or_method):
    kind = "response" if isinstance(status_or_method, int) else "request"
    return f'<recv {kind}="{status_or_method}"/>\n'


def _build_via(branch="[branch]"):
    return f"Via: SIP/2.0/[transport] [local_ip]:[local_port];branch={branch}\nMax-Forwards: 70"


def _send_initial_request(method, *lines, to="", tag=""):
    return _send(
        f"{method} sip:[service]@[remote_ip]:[remote_port] SIP/2.0",
        _build_via("z9hG4bK-[pid]-[call_number]"),
        f"From: {CALLER_ADDRESS};tag=[pid]-[call_number]",
        f"To: <{to or 'sip:[service]@[remote_ip]:[remote_port]'}>{tag}",
        f"Call-ID: [call_id]\nCSeq: 1 {method}",
        *lines,
        retransmit=method != "ACK",
    )


def send_request(method, sequence, *lines, body=NO_BODY, tag=""):
    """Send an in-dialog request. The answering side passes `tag=LOCAL_TAG`."""
    return _send(
        f"{method} [next_url] SIP/2.0",
        _build_via(),
        f"From:[$us]{tag}\nTo:[$them]\nCall-ID: [call_id]\nCSeq: {sequence} {method}",
        CONTACT,
        *lines,
        body,
        retransmit=method != "ACK",
    )


LOCAL_TAG = ";tag=[pid]-[call_number]"
_PROVISIONAL = '<recv response="100" optional="true"/>\n<recv response="180" optional="true"/>\n'


def send_response(status, *lines, body=NO_BODY, tag=""):
    head = f"SIP/2.0 {status}\n[last_Via:]\n[last_From:]\n[last_To:]{tag}\n[last_Call-ID:]\n[last_CSeq:]"
    return _send(head, CONTACT, *lines, body)


def send_invite(*headers, body=None, to=""):
    return _send_initial_request("INVITE", CONTACT, *headers, body or build_sdp(), to=to)


def expect_answer(ack=NO_BODY):
    return _PROVISIONAL + _establish_dialog('response="200"', "From", "To") + send_request("ACK", 1, body=ack)


def place_call(*headers, body=None, to=""):
    return send_invite(*headers, body=body, to=to) + expect_answer()


def expect_rejection(status):
    return (
        _PROVISIONAL + expect_message(status) + _send_initial_request("ACK", NO_BODY, tag="[peer_tag_param]")
    )


def send_cancel():
    return _send_initial_request("CANCEL", NO_BODY) + expect_message(200) + expect_rejection(487)


def send_reinvite(sequence, body):
    return (
        send_request("INVITE", sequence, body=body)
        + _PROVISIONAL
        + expect_message(200)
        + send_request("ACK", sequence)
    )


def hang_up(sequence=9, tag=""):
    return send_request("BYE", sequence, tag=tag) + expect_message(200)


def expect_bye():
    return expect_message("BYE") + send_response("200 OK")


def expect_invite():
    return _establish_dialog('request="INVITE"', "To", "From")


def answer_call():
    return send_response("200 OK", body=build_sdp(), tag=LOCAL_TAG) + expect_message("ACK")


def reject_call(status):
    return send_response(status, tag=LOCAL_TAG) + expect_message("ACK")


def ring_until_cancelled():
    terminated = _send(
        f"SIP/2.0 487 Request Terminated\n[last_Via:]\n[last_From:]\n[last_To:]{LOCAL_TAG}\n[last_Call-ID:]",
        "CSeq: [last_cseq_number] INVITE",
        NO_BODY,
    )
    ringing = send_response("180 Ringing", tag=LOCAL_TAG)
    return (
        ringing
        + expect_message("CANCEL")
        + send_response("200 OK", tag=LOCAL_TAG)
        + terminated
        + expect_message("ACK")
    )


def expect_authenticated_request(method, user, password):
    """Receive a request, and fail the scenario unless its digest is valid."""
    check = f'<verifyauth assign_to="good" username="{user}" password="{password}"/>'
    return (
        f'<recv request="{method}"><action>{check}</action></recv>\n'
        f'<nop test="good" next="good"/>\n{send_response("403 Forbidden", tag=LOCAL_TAG)}'
        '<recv request="NOTHING" timeout="1"/>\n<label id="good"/>\n'
    )


def send_notify(sequence, status):
    state = "active;expires=60" if status.startswith("1") else "terminated;reason=noresource"
    fragment = f"Content-Type: message/sipfrag\nContent-Length: [len]\n\nSIP/2.0 {status}"
    headers = ("Event: refer", f"Subscription-State: {state}")
    return send_request("NOTIFY", sequence, *headers, body=fragment) + expect_message(200)


def accept_refer(outcome):
    return (
        expect_message("REFER")
        + send_response("202 Accepted")
        + send_notify(2, "100 Trying")
        + send_notify(3, outcome)
    )


def pause(milliseconds):
    return f'<pause milliseconds="{milliseconds}"/>\n'


def run_action(action):
    return f"<nop><action><exec {action}/></action></nop>\n"


def wait_for_trigger(name):
    """Wait until the test calls `Sipp.send_trigger(name)`."""
    return f'<nop><action><log message="{name} [call_id]"/></action></nop>\n' + expect_message("MESSAGE")
