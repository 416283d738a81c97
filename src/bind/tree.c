/* The nodes of a call tree. Each holds the tree in its user value. */
#include "binding.h"

#define TREE_TYPE "profsh.Tree"
#define NODE_TYPE "profsh.Node"

struct node_handle {
    struct tree *tree;
    uint32_t index;
};

static int tree_release(lua_State *L) {
    tree_free(luaL_checkudata(L, 1, TREE_TYPE));
    return 0;
}

/* `tree` is the index of the tree's userdata. */
static void push_node(lua_State *L, int tree, uint32_t index) {
    tree = lua_absindex(L, tree);
    struct node_handle *node = bind_new(L, NODE_TYPE, sizeof *node);
    *node = (struct node_handle){lua_touserdata(L, tree), index};
    lua_pushvalue(L, tree);
    lua_setiuservalue(L, -2, 1);
}

static struct node_handle check_node(lua_State *L, int index) {
    const struct node_handle *node = luaL_checkudata(L, index, NODE_TYPE);
    if (!node->tree->view)
        luaL_error(L, "the tree has been collected");
    return *node;
}

static struct tree_node expanded(lua_State *L, struct tree *tree, uint32_t index) {
    bind_check(L, tree_expand(tree, index));
    return tree->nodes.items[index];
}

/* The node after `at`, depth first within `top`; 0 at the end. Siblings are adjacent. */
static uint32_t next_in_walk(lua_State *L, struct tree *tree, uint32_t top, uint32_t at) {
    struct tree_node node = expanded(L, tree, at);
    if (node.child_count)
        return node.first_child;
    for (; at && at != top; at = tree->nodes.items[at].parent) {
        const struct tree_node *parent = &tree->nodes.items[tree->nodes.items[at].parent];
        if (at + 1 < parent->first_child + parent->child_count)
            return at + 1;
    }
    return 0;
}

/* The iterator of a `for`: its state is the top node, and its control the node that was last
 * returned. */
static int walk_step(lua_State *L) {
    struct node_handle top = check_node(L, 1), at = check_node(L, 2);
    luaL_argcheck(L, top.tree == at.tree, 2, "a node of another tree");
    uint32_t next = next_in_walk(L, top.tree, top.index, at.index);
    if (!next)
        return 0;
    lua_getiuservalue(L, 1, 1);
    push_node(L, -1, next);
    const struct tree_node *nodes = top.tree->nodes.items;
    lua_pushinteger(L, nodes[next].depth - nodes[top.index].depth);
    return 2;
}

static int walk(lua_State *L) {
    check_node(L, 1);
    lua_pushcfunction(L, walk_step);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 1);
    return 3;
}

static void push_children(lua_State *L, struct node_handle handle) {
    struct tree_node node = expanded(L, handle.tree, handle.index);
    lua_getiuservalue(L, 1, 1);
    lua_createtable(L, (int)node.child_count, 0);
    for (uint32_t i = 0; i < node.child_count; i++) {
        push_node(L, -2, node.first_child + i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static void push_facts(lua_State *L, const struct tree *tree) {
    lua_newtable(L);
    bind_set_string(L, "metric", tree->measure.names[0]);
    bind_set_string(L, "quantity", tree->measure.quantity);
    bind_set_string(L, "unit", unit_name(measure_spec(&tree->measure, 0)->unit));
    bind_set_integer(L, "total", tree->nodes.items[0].total);
    bind_set_boolean(L, "inverted", tree->is_inverted);
}

static int node_name(lua_State *L) {
    struct node_handle node = check_node(L, 1);
    const struct profile *profile = view_profile(node.tree->view);
    frame_id frame = node.tree->nodes.items[node.index].frame;
    bind_push_text(L, frame ? profile_text(profile, frame_function(profile, frame)->name)
                            : TEXT("(all)"));
    return 1;
}

enum property { TOTAL, SELF, NAME, CHILDREN, FRAME, DEPTH, PARENT, FACTS, WALK };
static const char *const properties[] = {"total", "self",   "name",  "children", "frame",
                                         "depth", "parent", "facts", "walk",     NULL};

static int node_index(lua_State *L) {
    struct node_handle handle = check_node(L, 1);
    struct tree_node node = handle.tree->nodes.items[handle.index];
    enum property property = (enum property)bind_check_property(L, properties, "a tree's node");
    if ((property == FRAME || property == PARENT) && !handle.index)
        return 0;
    switch (property) {
    case NAME:
        return node_name(L);
    case CHILDREN:
        push_children(L, handle);
        break;
    case FRAME:
        bind_push_frames(L, view_profile(handle.tree->view));
        bind_push_frame(L, -1, node.frame);
        break;
    case PARENT:
        lua_getiuservalue(L, 1, 1);
        push_node(L, -1, node.parent);
        break;
    case FACTS:
        push_facts(L, handle.tree);
        break;
    case WALK:
        lua_pushcfunction(L, walk);
        break;
    case TOTAL:
        lua_pushinteger(L, node.total);
        break;
    case SELF:
        lua_pushinteger(L, node.self);
        break;
    default:
        lua_pushinteger(L, node.depth);
    }
    return 1;
}

static int node_equal(lua_State *L) {
    const struct node_handle *a = luaL_testudata(L, 1, NODE_TYPE);
    const struct node_handle *b = luaL_testudata(L, 2, NODE_TYPE);
    lua_pushboolean(L, a && b && a->tree == b->tree && a->index == b->index);
    return 1;
}

static int tree_of(lua_State *L) {
    struct tree *tree = bind_new(L, TREE_TYPE, sizeof *tree);
    bind_check(L, query_tree(bind_check_view(L, 1), tree));
    bind_account(L, view_profile(tree->view)->stacks.nodes.count * 2 * sizeof(int64_t));
    push_node(L, -1, 0);
    return 1;
}

void bind_trees(lua_State *L) {
    static const luaL_Reg node_methods[] = {
        {"__index", node_index}, {"__tostring", node_name}, {"__eq", node_equal}, {0}};
    bind_define_type(L, TREE_TYPE, (luaL_Reg[]){{"__gc", tree_release}, {0}});
    bind_define_type(L, NODE_TYPE, node_methods);
    luaL_setfuncs(L, (luaL_Reg[]){{"tree", tree_of}, {0}}, 0);
}
