(* Proofs that an upgrade or a renaming broke. *)
Require Import Arith List.

Lemma below_double : forall n m, n < m -> n + 1 <= 2 * m.
Proof.
  intros n m H.
  omega.
Qed.

Lemma length_twice : forall (l : list bool), length (l ++ l) = length l + length l.
Proof.
  intros l.
  rewrite app_lenght.
  reflexivity.
Qed.
