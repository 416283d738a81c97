package big;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Random;

/** Fills the heap with ten objects for each of N customers, says "ready", and waits. */
public class BigHeap {
    static final class Customer {
        long id;
        String name;
        ArrayList<Order> orders = new ArrayList<>(2);
        Customer referrer;
    }

    static final class Order {
        Customer customer;
        Product product;
        int quantity;
        long when;
    }

    static final class Product {
        String title;
        byte[] image;
    }

    static final class Link {
        Link next;
        int value;
    }

    static final class Store {
        HashMap<Long, Customer> customers = new HashMap<>();
        Product[] products;
    }

    /** Retains 16 + 24 N bytes, N levels deep. */
    static final class Chain {
        Link head;
    }

    static final Random random = new Random(1);
    static Store store = new Store();
    static Chain chain = new Chain();

    static void addProducts(int count) {
        store.products = new Product[count];
        for (int i = 0; i < count; i++) {
            Product product = store.products[i] = new Product();
            product.title = "product " + i;
            product.image = new byte[random.nextInt(2000)];
        }
    }

    static void addCustomers(int count) {
        Customer[] all = new Customer[count];
        for (int i = 0; i < count; i++) {
            Customer customer = all[i] = new Customer();
            customer.id = i;
            customer.name = "customer " + i;
            customer.referrer = i > 0 ? all[random.nextInt(i)] : null;
            for (int k = 0; k < 2; k++) {
                Order order = new Order();
                order.customer = customer;
                order.product = store.products[random.nextInt(store.products.length)];
                customer.orders.add(order);
            }
            store.customers.put(1000L + i, customer);
        }
    }

    static void addLinks(int count) {
        for (int i = 0; i < count; i++) {
            Link link = new Link();
            link.next = chain.head;
            chain.head = link;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        int customers = Integer.parseInt(arguments[0]);
        addProducts(customers / 40);
        addCustomers(customers);
        addLinks(customers);
        System.out.println("ready");
        Thread.sleep(600000);
    }
}
