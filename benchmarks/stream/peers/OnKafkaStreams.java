// The three student models on Kafka Streams, with its default RocksDB store and changelog.
// Arguments: broker, input topic, output topic, group, model file, state folder.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

public class OnKafkaStreams {
    static final ObjectMapper JSON = new ObjectMapper();
    static JsonNode model;

    record Cell(int responses, double ema, int streak, double known, String first) {}

    record Student(int sequence, Map<String, Cell> cells) {}

    record Submission(
            String event_id, String student, String question, String timestamp, boolean correct,
            String group) {}

    record Key(String course, String student, String skill) {}

    record Event(
            String course, String student, String skill, String group, int responses, double ema,
            int streak, boolean nccr, double bkt, boolean mastered, String first_mastered_at,
            String change, int model, int sequence, String cause, String event_id, String question,
            String timestamp, boolean correct, Double expected) {}

    static class Track extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
        @Override
        public void process(Record<byte[], byte[]> record) {
            try {
                track(record, context().getStateStore("students"));
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        void track(Record<byte[], byte[]> record, KeyValueStore<byte[], byte[]> store)
                throws IOException {
            Submission in = JSON.readValue(record.value(), Submission.class);
            byte[] stored = store.get(record.key());
            Student before = stored == null
                    ? new Student(0, new HashMap<>())
                    : JSON.readValue(stored, Student.class);
            Student student = new Student(before.sequence + 1, before.cells);
            for (JsonNode name : model.get("q_matrix").get(in.question)) {
                String skill = name.asText();
                JsonNode rates = model.get("skills").get(skill);
                Cell start = new Cell(0, 0, 0, rates.get("prior").asDouble(), null);
                Cell old = student.cells.getOrDefault(skill, start);
                Cell cell = step(old, rates, in);
                student.cells.put(skill, cell);
                boolean mastered = cell.known >= 0.95;
                boolean wasMastered = old.responses > 0 && old.known >= 0.95;
                String change = mastered == wasMastered ? null : mastered ? "gained" : "lost";
                Event event = new Event(
                        "default", in.student, skill, in.group, cell.responses, cell.ema,
                        cell.streak, cell.streak >= 3, cell.known, mastered, cell.first, change, 1,
                        student.sequence, "submission", in.event_id, in.question, in.timestamp,
                        in.correct, null);
                byte[] key = JSON.writeValueAsBytes(new Key("default", in.student, skill));
                context().forward(record.withKey(key).withValue(JSON.writeValueAsBytes(event)));
            }
            store.put(record.key(), JSON.writeValueAsBytes(student));
        }

        static Cell step(Cell old, JsonNode rates, Submission in) {
            double guess = rates.get("guess").asDouble(), slip = rates.get("slip").asDouble();
            double evidence = old.known * (in.correct ? 1 - slip : slip);
            double posterior =
                    evidence / (evidence + (1 - old.known) * (in.correct ? guess : 1 - guess));
            double known = Math.min(
                    posterior * (1 - rates.get("forget").asDouble())
                            + (1 - posterior) * rates.get("learn").asDouble(),
                    1 - 1e-9);
            return new Cell(
                    old.responses + 1, 0.7 * old.ema + (in.correct ? 0.3 : 0),
                    in.correct ? old.streak + 1 : 0, known,
                    old.first == null && known >= 0.95 ? in.timestamp : old.first);
        }
    }

    public static void main(String[] arguments) throws IOException {
        model = JSON.readTree(new File(arguments[4]));
        Topology topology = new Topology()
                .addSource("in", arguments[1])
                .addProcessor("track", Track::new, "in")
                .addStateStore(
                        Stores.keyValueStoreBuilder(
                                        Stores.persistentKeyValueStore("students"),
                                        Serdes.ByteArray(), Serdes.ByteArray())
                                .withCachingEnabled(),
                        "track")
                .addSink("out", arguments[2], "track");
        Properties settings = new Properties();
        settings.put("bootstrap.servers", arguments[0]);
        settings.put("application.id", arguments[3]);
        settings.put("state.dir", arguments[5]);
        settings.put("default.key.serde", Serdes.ByteArraySerde.class);
        settings.put("default.value.serde", Serdes.ByteArraySerde.class);
        settings.put("statestore.cache.max.bytes", 256L << 20);
        settings.put("producer.batch.size", 262_144);
        new KafkaStreams(topology, settings).start();
    }
}
