// Fills a heap with known contents, and dumps it before and after its leaks grow.
import java.net.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

public class Planted {
  enum Colour {
    RED, GREEN { public String toString() { return "odd"; } }, BLUE;
    final String name = "hidden";
  }

  static class Sample {
    String text = "caf\u00e9";
    Integer number = 7;
    Boolean off = false;
    Colour colour = Colour.GREEN;
    int[] array = {1};
  }

  /** Keys that all fall into one bin, which a hash map turns into a tree. */
  record Clash(int n) implements Comparable<Clash> {
    public int hashCode() { return 1; }
    public int compareTo(Clash other) { return n - other.n; }
  }

  static class Event { long a, b, c; }
  static class Worker { List<Event> events = new LinkedList<>(); }
  static class Shelf { byte[][] boxes = new byte[100][40000]; }
  static class Cart {
    List<String> coupons = new ArrayList<>(10);
    Set<String> tags = new HashSet<>();
    Map<String, String> notes = new HashMap<>(Map.of("a", "b"));
    List<Integer> lines = new ArrayList<>(100);
  }

  static Sample sample = new Sample();
  static Shelf shelf = new Shelf();
  static Map<String, Object> cases = new TreeMap<>();
  static List<Cart> carts = new ArrayList<>();
  static List<Object> plugins = new ArrayList<>();
  static List<Object> keys = new ArrayList<>();
  static List<byte[]> log = new ArrayList<>();

  static String text(Object value) {
    if (value instanceof Clash clash) return "" + clash.n;
    return value instanceof Enum<?> constant ? constant.name() : "" + value;
  }

  static void add(Object collection) {
    List<String> items = new ArrayList<>();
    if (collection instanceof Map<?, ?> map)
      map.forEach((key, value) -> items.add(text(key) + "=" + text(value)));
    else
      for (Object item : (Collection<?>) collection) items.add(items.size() + "=" + text(item));
    String name = cases.size() + " " + collection.getClass().getName();
    cases.put(name, collection);
    System.out.println("case " + name + ":" + String.join(",", items));
  }

  static void addCollections() {
    Map<Object, Object> map = new LinkedHashMap<>(), nulls = new HashMap<>();
    Map<Clash, Integer> clashes = new HashMap<>();
    for (int i = 50; i > 0; i--) map.put("k" + i, i);
    for (int i = 0; i < 40; i++) clashes.put(new Clash(i), i);
    nulls.put(null, "a");
    nulls.put("b", null);
    List<Object> list = new ArrayList<>(map.keySet()), holes = Arrays.asList("a", null, 3L);
    keys = list;
    Properties properties = new Properties();
    properties.putAll(map);
    Deque<Object> wrapped = new ArrayDeque<>(List.of(1, 2, 3));
    wrapped.addFirst(0);
    BlockingQueue<Object> ring = new ArrayBlockingQueue<>(3, false, List.of(1, 2, 3));
    ring.poll();
    ring.add(4);
    Set<Object> keySet = ConcurrentHashMap.newKeySet();
    keySet.addAll(list);
    Map<Colour, Object> colours = new EnumMap<>(Map.of(Colour.BLUE, 1));
    colours.put(Colour.RED, null);
    for (Object collection : new Object[] {
      map, nulls, clashes, new ConcurrentHashMap<>(clashes), new HashMap<>(map), new HashMap<>(),
      new Hashtable<>(map), new TreeMap<>(map), new WeakHashMap<>(map), new WeakHashMap<>(nulls),
      new IdentityHashMap<>(map), new IdentityHashMap<>(nulls), new ConcurrentHashMap<>(map),
      new ConcurrentSkipListMap<>(map), properties, colours, Map.of(), Map.of(1, 2),
      Map.copyOf(map), Collections.unmodifiableMap(Collections.synchronizedMap(map)),
      Collections.singletonMap(1, 2), Collections.emptyMap(),
      new HashMap<Object, Object>(map) { int size = 1; Object table = "own"; },
      list, holes, new ArrayList<>(holes), new LinkedList<>(holes), new Vector<>(list),
      new CopyOnWriteArrayList<>(list), List.of(), List.of(1), List.of(1, 2), List.copyOf(list),
      Collections.unmodifiableList(list), Collections.singletonList(1), Collections.emptyList(),
      wrapped, ring, new PriorityQueue<>(list), new PriorityBlockingQueue<>(list),
      new LinkedBlockingQueue<>(list), new LinkedBlockingDeque<>(list),
      new ConcurrentLinkedQueue<>(list), new ConcurrentLinkedDeque<>(list),
      new HashSet<>(list), new LinkedHashSet<>(list), new TreeSet<>(list), keySet,
      new ConcurrentSkipListSet<>(list), new CopyOnWriteArraySet<>(list), Set.of(1), Set.of(1, 2),
      Set.copyOf(list), Collections.synchronizedSet(new TreeSet<>(list)),
      EnumSet.of(Colour.RED, Colour.BLUE), map.keySet(), nulls.keySet(),
      EnumSet.of(Character.UnicodeScript.LATIN, Character.UnicodeScript.UNKNOWN),
    }) add(collection);
  }

  public static class Plugin { static byte[] state = new byte[1000]; }

  static void leak(List<Worker> workers) throws Exception {
    for (Worker worker : workers)
      for (int i = 0; i < 1000; i++) worker.events.add(new Event());
    for (int i = 0; i < 40; i++) log.add(new byte[10000]);
    URL[] classPath = {Path.of(".").toUri().toURL()};
    for (int i = 0; i < 3; i++)
      try (URLClassLoader loader = new URLClassLoader(classPath, null)) {
        plugins.add(loader.loadClass("Planted$Plugin").getConstructor().newInstance());
      }
  }

  static void jcmd(String command) throws Exception {
    String jcmd = System.getProperty("java.home") + "/bin/jcmd";
    String pid = "" + ProcessHandle.current().pid();
    if (new ProcessBuilder(jcmd, pid, command).inheritIO().start().waitFor() != 0) System.exit(1);
  }

  public static void main(String[] arguments) throws Exception {
    addCollections();
    for (int i = 0; i < 1000; i++) {
      carts.add(new Cart());
      carts.get(i).lines.add(1);
    }
    // Each worker is a root of its own, through a thread's stack.
    List<Worker> workers = new ArrayList<>();
    for (int i = 0; i < 30; i++) {
      Worker worker = new Worker();
      workers.add(worker);
      Thread thread = new Thread(() -> {
        while (worker.events != null) java.util.concurrent.locks.LockSupport.park();
      });
      thread.setDaemon(true);
      thread.start();
    }
    leak(workers);
    jcmd("GC.heap_dump old.hprof");
    leak(workers);
    jcmd("GC.heap_dump new.hprof");
    jcmd("GC.class_histogram");
  }
}
