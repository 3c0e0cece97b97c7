(* Proofs that were never written. *)
Require Import List.
Import ListNotations.

Inductive tree (A : Type) := Leaf | Node (l : tree A) (x : A) (r : tree A).
Arguments Leaf {A}.
Arguments Node {A}.

Fixpoint mirror {A} (t : tree A) : tree A :=
  match t with Leaf => Leaf | Node l x r => Node (mirror r) x (mirror l) end.

Fixpoint size {A} (t : tree A) : nat :=
  match t with Leaf => 0 | Node l _ r => S (size l + size r) end.

Fixpoint elements {A} (t : tree A) : list A :=
  match t with Leaf => [] | Node l x r => elements l ++ x :: elements r end.

Lemma mirror_mirror : forall A (t : tree A), mirror (mirror t) = t.
Proof.
Admitted.

Lemma size_mirror : forall A (t : tree A), size (mirror t) = size t.
Proof.
Admitted.

Lemma length_elements : forall A (t : tree A), length (elements t) = size t.
Proof.
Admitted.
