use super::Lists;

const NONE: u32 = u32::MAX;

/// Finds strongly connected components, numbered in the order of their least nodes. Returns each
/// node's component, and the count.
///
/// This is Tarjan's algorithm with an explicit path, since a path can be millions of nodes long.
pub(crate) fn strong_components(successors: &Lists<u32>) -> (Vec<u32>, usize) {
    let nodes = successors.len();
    // For a node on `open`, the earliest position on `open` that it is known to reach.
    let mut low = vec![NONE; nodes];
    let mut component = vec![NONE; nodes];
    let mut open: Vec<u32> = Vec::new();
    let mut path = Vec::new();
    let mut count = 0;

    for root in 0..nodes {
        let mut entering = (low[root] == NONE).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                low[node] = open.len() as u32;
                path.push((node, open.len(), &successors[node]));
                open.push(node as u32);
            }
            let Some((node, position, unexplored)) = path.last_mut() else {
                break;
            };
            if let Some((&next, rest)) = unexplored.split_first() {
                let next = next as usize;
                if low[next] == NONE {
                    // Keep the edge unexplored, so that `low[next]` is read after `next` is done.
                    entering = Some(next);
                    continue;
                }
                if component[next] == NONE {
                    low[*node] = low[*node].min(low[next]);
                }
                *unexplored = rest;
                continue;
            }
            if low[*node] as usize == *position {
                open.drain(*position..)
                    .for_each(|member| component[member as usize] = count);
                count += 1;
            }
            path.pop();
        }
    }
    renumber(&mut component, count as usize);
    (component, count as usize)
}

fn renumber(component: &mut [u32], count: usize) {
    let mut numbers = vec![NONE; count];
    let mut next = 0;
    for found in component {
        let number = &mut numbers[*found as usize];
        if *number == NONE {
            *number = next;
            next += 1;
        }
        *found = *number;
    }
}
