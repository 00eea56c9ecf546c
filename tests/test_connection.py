import gc
import logging
import os
import shutil
import signal
import socket
import subprocess
import threading
import weakref
from dataclasses import replace

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from mastery.models import Model
from mastery.schemas import InputError, MasteryError
from mastery.streams import Connection, Consumer, Producer, admin
from mastery.streams.admin import UnreachableError, reach
from mastery.streams.local import LocalBroker
from mastery.streams.local.ports import LOOPBACK, free_port
from mastery.streams.model_topic import publish
from mastery.streams.topics import ensure_topics
from support.commands import mastery
from support.updates import event_of, raw_records, write_updates
from support.waiting import wait_for
from support.workers import drained, published, send

PASSWORD = "correct-horse"
LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


def self_signed(folder, name):
    if not shutil.which("openssl") and not os.environ.get("CI"):
        pytest.skip("needs openssl to make a certificate")
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    command = ["openssl", "req", *options.split(), *names, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def can_log_in(connection):
    try:
        reach(connection)
    except MasteryError:
        return False
    return True


@pytest.fixture(scope="module")
def secure(runtime, tmp_path_factory):
    """A connection to a broker that speaks only SASL_SSL."""
    folder = tmp_path_factory.mktemp("secure")
    certificate, key = self_signed(folder, "broker")
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    users = f'username="ada" password="{PASSWORD}" user_ada="{PASSWORD}"'
    settings = {
        "listener.security.protocol.map": "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": LOGIN.format("plain.Plain", users),
        "listener.name.client.scram-sha-512.sasl.jaas.config": LOGIN.format("scram.Scram", ""),
        "listener.name.client.ssl.client.auth": "requested",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
    }
    with LocalBroker(folder / "kafka", settings=settings, runtime=runtime) as node:
        scram = Connection(
            node.address, tls_ca=certificate, sasl_username="ada", sasl_password=PASSWORD
        )
        with KafkaAdminClient(**replace(scram, sasl_mechanism="PLAIN").client_settings()) as client:
            user = UserScramCredentialUpsertion("ada", ScramMechanism.SCRAM_SHA_512, PASSWORD)
            client.alter_user_scram_credentials([user])
        wait_for(lambda: can_log_in(scram), "the new user")
        yield scram


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_both_libraries_work_over_sasl_ssl_and_log_no_password(secure, mechanism, caplog):
    connection = replace(secure, sasl_mechanism=mechanism, prefix=mechanism)
    caplog.set_level(logging.DEBUG)
    ensure_topics(connection, partitions=1)
    with Producer(connection) as producer:
        producer.erase("s1")
    assert len(raw_records(connection, connection.topics.submissions)) == 1
    write_updates(connection, ([event_of("s1")], "commit"))
    with Consumer(connection, from_start=True) as consumer:
        assert next(iter(consumer)) == event_of("s1")
    assert PASSWORD not in repr(connection) + repr(connection.client_settings())
    assert not [record for record in caplog.records if PASSWORD in record.getMessage()]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sasl_password": "wrong"}, "refused the login of 'ada' .*wrong password"),
        ({"sasl_password": "wrong", "sasl_mechanism": "PLAIN"}, "wrong password"),
        ({"sasl_mechanism": "SCRAM-SHA-256"}, "over SCRAM-SHA-256: .*--sasl-mechanism"),
        ({"tls_ca": None}, r"certificate that is not trusted \(self.signed certificate\)"),
        ({"tls": False}, "may expect TLS"),
        ({"sasl_username": None, "sasl_password": None}, "may expect a login"),
    ],
)
def test_each_way_of_being_refused_has_its_own_line(secure, change, message):
    with pytest.raises(MasteryError, match=message) as caught:
        Producer(replace(secure, **change))
    assert "\n" not in str(caught.value)


def test_a_worker_runs_over_sasl_ssl_and_logs_no_password(secure, start_worker):
    connection = replace(secure, prefix="worker")
    login = {"MASTERY_SASL_USERNAME": "ada", "MASTERY_SASL_PASSWORD": PASSWORD}
    options = ("--tls-ca", secure.tls_ca, "--partitions", 2)
    worker = start_worker(connection, *options, environment=os.environ | login).ready()
    publish(connection, Model(q_matrix={"q1": ("loops",)}))
    send(connection, [{"student": "s1", "question": "q1", "correct": True}])
    drained(worker)
    assert [event.skill for event in published(connection)] == ["loops"]
    assert PASSWORD not in worker.process.output()


def test_a_client_certificate_is_presented(secure, tmp_path):
    trusted = replace(secure, tls_cert=secure.tls_ca, tls_key=secure.tls_ca.with_suffix(".key"))
    assert can_log_in(trusted)
    certificate, key = self_signed(tmp_path, "stranger")
    with pytest.raises(MasteryError, match="--tls-cert"):
        reach(replace(secure, tls_cert=certificate, tls_key=key))


def test_a_certificate_for_another_host_is_refused(secure):
    with pytest.raises(MasteryError, match=r"not trusted \(Hostname mismatch"):
        reach(replace(secure, broker=secure.broker.replace(LOOPBACK, "localhost")))


def test_tls_or_a_login_at_a_broker_without_them_is_named(connection):
    with pytest.raises(MasteryError, match="refused the login"):
        reach(replace(connection, tls=False, sasl_username="ada", sasl_password=PASSWORD))
    with pytest.raises(MasteryError, match="may not speak TLS"):
        reach(replace(connection, tls=True))


def test_a_command_takes_its_password_from_the_environment_or_a_file(secure, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n")
    environment = os.environ | {
        "MASTERY_BROKER": secure.broker,
        "MASTERY_PREFIX": "command",
        "MASTERY_TLS_CA": str(secure.tls_ca),
        "MASTERY_SASL_USERNAME": "ada",
        "MASTERY_SASL_PASSWORD": "not-the-one",
    }
    refused = mastery("watch", env=environment, check=False)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
    assert "password" in refused.stderr
    assert "not-the-one" not in refused.stderr
    mastery(
        "watch", "--until-idle=0", "--sasl-password-file", tmp_path / "password", env=environment
    )


def test_an_unreachable_broker_is_one_line():
    address = f"{LOOPBACK}:{free_port()}"
    done = mastery("watch", "--broker", address, check=False)
    assert done.returncode == 1
    assert done.stderr == f"error: cannot reach Kafka at {address}: nothing is listening there\n"


def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(admin, "_CONNECT_MS", 200)
    with socket.create_server((LOOPBACK, 0)) as silent:
        connection = Connection(f"{LOOPBACK}:{silent.getsockname()[1]}")
        for tls in (False, True):
            with pytest.raises(UnreachableError, match="no answer"):
                reach(replace(connection, tls=tls))


def test_ctrl_c_while_connecting_is_not_taken_for_a_failure_to_connect(connection, monkeypatch):
    connect = socket.socket.connect_ex

    def interrupted(*arguments):
        monkeypatch.undo()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return connect(*arguments)

    # Not SIGINT itself, which a test run in the background ignores.
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    monkeypatch.setattr(socket.socket, "connect_ex", interrupted)
    try:
        with pytest.raises(KeyboardInterrupt):
            reach(connection)
    finally:
        signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("host", [LOOPBACK, "localhost"])
def test_an_outage_leaves_no_socket_for_the_collector_to_close(host, monkeypatch):
    connect, sockets = socket.socket.connect_ex, []
    ports = free_port(), free_port()

    def noted(self, address):
        if address[1] in ports:
            sockets.append(weakref.ref(self))
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect_ex", noted)
    gc.disable()
    try:
        with pytest.raises(UnreachableError):
            reach(Connection(",".join(f"{host}:{port}" for port in ports)))
        assert {each() for each in sockets} == {None}
    finally:
        gc.enable()


def test_one_live_server_among_several_is_enough(connection):
    several = replace(connection, broker=f"{LOOPBACK}:{free_port()}, {connection.broker}")
    assert ensure_topics(several, partitions=1).partitions == 1


def test_a_password_is_not_sent_in_the_clear_unless_that_is_asked_for():
    login = Connection(sasl_username="ada", sasl_password=PASSWORD)
    assert login.client_settings()["security_protocol"] == "SASL_SSL"
    assert replace(login, tls=False).client_settings()["security_protocol"] == "SASL_PLAINTEXT"
    assert Connection().client_settings()["security_protocol"] == "PLAINTEXT"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"broker": "http://localhost:9092"}, "broker: expected host:port"),
        ({"broker": "ada:secret@localhost"}, r"got '\.\.\.@localhost'"),
        ({"broker": "localhost:99999"}, "broker: expected host:port"),
        ({"prefix": "my school"}, "prefix: expected"),
        ({"sasl_username": "ada"}, "sasl_password: missing"),
        ({"sasl_password": "secret"}, "sasl_username: missing"),
        ({"tls_ca": __file__}, "tls_ca: no PEM certificates"),
        ({"tls_cert": __file__}, "tls_cert: cannot load"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Connection(**settings).client_settings()
